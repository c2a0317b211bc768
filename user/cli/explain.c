#include "cli/cli.h"

enum exit_status run_explain(int argc, char **argv)
{
	tell("this command is not built yet");
	return EXIT_TROUBLE;
}
