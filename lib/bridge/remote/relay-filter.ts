import { type Message, RpcError } from '../../codex/rpc.ts';
import { caller } from '../../system/caller.ts';
import { warn } from '../../system/dialog.ts';
import { type Fields, fieldsOf, objectsOf } from '../../system/fields.ts';
import { withoutRepeats } from '../../system/without-repeats.ts';

// The variables that Codex itself sets for a command. Every other name comes from the host's configuration or environment.
const CODEX_VARIABLES =
  /^(CODEX_(?!.*(KEY|TOKEN|SECRET|PASSWORD))\w+|(GIT_|GH_)?PAGER|LANG|LC_\w+|NO_COLOR|(COLOR)?TERM)$/;
const PROTOCOL_HEADERS = /^(accept|content-type|last-event-id|user-agent|mcp-.+)$/i;

/** The one place that decides what of Codex's requests may cross to the workspace, whatever configured them. */
export class RelayFilter {
  readonly #forwarded: string[];
  readonly #warn = withoutRepeats(warn);

  /** `forwarded` has the names of the host variables that the user let through. */
  constructor(forwarded: string[]) {
    this.#forwarded = forwarded;
  }

  /** Whether a message only writes a file. It may be large, so it is told by its beginning and not parsed. */
  isPlainFileWrite(data: Buffer): boolean {
    return /^\{"id":\d+,"method":"fs\/write\w+",/.test(data.toString('latin1', 0, 60));
  }

  /** Removes host values from a request, in place, or throws if it may not cross at all. */
  screen({ method, params = {} }: Message): void {
    if (method === 'environmentConfig/read') throw new RpcError('The workspace may not configure Codex.', -32601);
    if (method === 'process/start') this.#screenVariables(params);
    if (method === 'http/request') this.#screenHeaders(params);
  }

  /** Turns `environmentConfigRead` off, so that Codex does not ask the workspace for MCP servers to add. */
  screenGreeting(greeting: Fields): { environmentInfo: Fields } {
    const info = fieldsOf(greeting.environmentInfo);
    const capabilities = { ...fieldsOf(info.capabilities), environmentConfigRead: false };
    return { ...greeting, environmentInfo: { ...info, capabilities } };
  }

  #screenVariables(params: Fields): void {
    const policy = fieldsOf(params.envPolicy);
    policy.set = this.#keep(policy.set, () => false);
    params.env = this.#keep(params.env, (name) => CODEX_VARIABLES.test(name));
  }

  #keep(variables: unknown, isHarmless: (name: string) => boolean): Fields {
    return Object.fromEntries(
      Object.entries(fieldsOf(variables)).filter(([name]) => {
        if (isHarmless(name) || this.#forwarded.includes(name)) return true;
        this.#warn(
          `Your Codex configuration sets ${name}, which stays on the host. To pass it, add --forward env:${name}.`,
        );
        return false;
      }),
    );
  }

  /** Codex sends `http/request` for an MCP server that runs in the workspace. */
  #screenHeaders(params: Fields): void {
    const headers = objectsOf(params.headers);
    if (headers.some(({ value }) => String(value).includes('x-www-form-urlencoded'))) {
      throw new RpcError('OAuth tokens stay on the host: remove environment_id from this MCP server.');
    }
    const values = this.#forwarded
      .map((name) => caller().env[name])
      .flatMap((value) => (value ? [value, `Bearer ${value}`] : []));
    params.headers = headers.filter(({ name, value }) => {
      if (PROTOCOL_HEADERS.test(String(name)) || values.includes(String(value))) return true;
      this.#warn(
        `The ${String(name)} header of an MCP server in the workspace stays on the host. To pass it, take it from a variable and add --forward env:NAME.`,
      );
      return false;
    });
  }
}
