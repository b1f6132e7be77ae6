"""Each verb's options, written once for Python and the command line. Imports nothing heavy."""
