import { terminalCaller } from '../lib/cli/terminal/user.ts';
import { setProcessCaller } from '../lib/system/caller.ts';

// An entry point imports this file first, because tests/support looks for programs as it loads.
setProcessCaller(terminalCaller());
