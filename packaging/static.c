/* Linked only into the static binary. */
#include <nss.h>

/* Any other name service would load the target's shared C library into this one, which can crash. */
__attribute__((constructor)) static void find_users_in_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
