import { main } from '../lib/cli/main.ts';

void main(process.argv.slice(2));
