#include "support/test.h"

int main(int argc, char **argv)
{
	return run_registered_tests(argv + 1, NULL, NULL);
}
