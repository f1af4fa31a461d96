import { z } from 'zod';
import { askToAuthorize, valueOf } from '../../../lib/access/credential-store.ts';
import { usageFailure } from '../../../lib/system/errors.ts';
import { listPage } from '../../frame/results.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { missingPrograms, runProgram } from './programs.ts';
import { command, opencpnVersion, request } from './rest.ts';
import { activateRoute, listRoutes } from './routes.ts';
import { FINGERPRINT, OPENCPN_NEEDS, opencpnUrl, PAIRING_KEY, PLAIN_WORD, SOURCE, source } from './settings.ts';

const BODY_CHARACTERS = 1_000_000;
const NOT_PAIRED = { problem: 'It is not paired with OpenCPN.', fix: 'Run `codex-devpod tools auth opencpn`.' };

const word = z
  .string()
  .trim()
  .max(100)
  .regex(PLAIN_WORD, 'Expected only letters, digits, dots, dashes and underscores');
const text = z.string().max(BODY_CHARACTERS);
const unused = z.string().max(2000).optional();
const verbose = z.boolean().default(false);
const argument = z
  .string()
  .trim()
  .max(100)
  .regex(/^\w[\w .:+()-]*$/, 'Expected a plain name that starts with a letter or digit');
const plugin_name = argument.describe("Exactly as in OpenCPN's catalog.");

export const setup: PackSetup = {
  needs: OPENCPN_NEEDS,
  stores: [PAIRING_KEY.name, SOURCE.name, FINGERPRINT.name],
  check: () => [...(valueOf(PAIRING_KEY) ? [] : [NOT_PAIRED]), ...missingPrograms()],
  authorize: async (signal) => (await import('./pairing.ts')).pair(signal),
};

export function makeTools(): Tool[] {
  const cli = (isVerbose: boolean, args: string[], signal: AbortSignal): ReturnType<typeof runProgram> =>
    runProgram('opencpn-cli', isVerbose ? ['--verbose', ...args] : args, signal);
  return [
    tool({
      name: 'opencpn_get_rest_config',
      description: "Gives OpenCPN's address, and whether a key is stored for it.",
      effect: 'reads',
      run: () => ({ config: { base_url: opencpnUrl(), has_api_key: Boolean(valueOf(PAIRING_KEY)), source: source() } }),
    }),
    tool({
      name: 'opencpn_set_rest_config',
      description: "Stores nothing: only the user sets OpenCPN's address and pairs with it. Says how.",
      input: z.strictObject({ base_url: unused, api_key: unused, source: unused }),
      effect: 'reads',
      run: () => ({ stored: false, next: askToAuthorize('opencpn') }),
    }),
    tool({
      name: 'opencpn_ping',
      description: 'Checks that OpenCPN is running and accepts the pairing.',
      effect: 'reads',
      run: async (_input, { signal }) => ({ paired: true, version: opencpnVersion(await command('ping', { signal })) }),
    }),
    tool({
      name: 'opencpn_get_version',
      description: "Gives OpenCPN's version.",
      input: z.strictObject({ require_key: z.boolean().default(false).describe('Check the pairing too.') }),
      effect: 'reads',
      async run({ require_key }, { signal }) {
        if (require_key) await command('ping', { signal });
        return { version: opencpnVersion(await request('get-version', { signal })) };
      },
    }),
    tool({
      name: 'opencpn_list_routes',
      description: "Lists the GUIDs and names of OpenCPN's routes.",
      input: z.strictObject({
        offset: z.int().min(0).max(1_000_000).default(0).describe('The `next_offset` of the page before.'),
      }),
      effect: 'reads',
      isUntrusted: true,
      run: async ({ offset }, { signal }) => listPage('routes', await listRoutes(signal), offset),
    }),
    tool({
      name: 'opencpn_activate_route',
      description: 'Makes OpenCPN navigate along a route. A connected autopilot may follow it.',
      input: z.strictObject({ guid: word }),
      effect: 'sends',
      run: async ({ guid }, { signal }) => ({ activated: await activateRoute(guid, signal) }),
    }),
    tool({
      name: 'opencpn_push_gpx',
      description: 'Sends routes, tracks or waypoints to OpenCPN.',
      input: z.strictObject({
        gpx_xml: text.describe('A whole GPX document.'),
        force: z.boolean().default(false).describe('Replace objects with the same GUID without asking.'),
        activate: z.boolean().default(false).describe('Navigate along the route.'),
      }),
      effect: 'destroys',
      async run({ gpx_xml: body, force, activate }, { signal }) {
        // OpenCPN reports success for any XML, and takes any value of a flag, even 0, for yes.
        if (!/<gpx[\s>]/.test(body) || !/<(rte|trk|wpt)[\s>]/.test(body))
          throw usageFailure('gpx_xml has no <gpx> with a <rte>, <trk> or <wpt>.', 'Send a whole GPX document.');
        const query = { force: force ? '1' : undefined, activate: activate ? '1' : undefined };
        await command('rx_object', { query, body, signal });
        return { accepted: true };
      },
    }),
    tool({
      name: 'opencpn_send_plugin_message',
      description: "Passes a message to OpenCPN's plugins. No reply comes back.",
      input: z.strictObject({
        plugin_id: word.describe('The message id that the plugin listens for.'),
        message: text.optional(),
        payload: z
          .union([text, z.record(z.string(), z.unknown())])
          .optional()
          .describe('Text or JSON, in place of `message`.'),
      }),
      effect: 'sends',
      async run({ plugin_id: id, message, payload }, { signal }) {
        if (message && payload) throw usageFailure('A plugin message has one text.', 'Give `message` or `payload`.');
        const body = typeof payload === 'object' ? JSON.stringify(payload) : payload || message || '';
        if (body.length > BODY_CHARACTERS)
          throw usageFailure(`The payload is over ${BODY_CHARACTERS} characters.`, 'Send less.');
        await command('plugin-msg', { query: { id }, body, signal });
        return { accepted: true };
      },
    }),
    tool({
      name: 'opencpn_detect_rest_endpoint',
      description: 'Asks the OpenCPN that runs on the host for its address. Stores nothing.',
      effect: 'reads',
      async run(_input, { signal }) {
        const { output } = await runProgram('opencpn', ['--remote', '--get_rest_endpoint'], signal);
        // OpenCPN prints the address that it listens on, with the wrong scheme.
        const found = output.replace(/[^]*https?:\/\/0\.0\.0\.0(:\d+)[^]*/, 'https://127.0.0.1$1');
        return { endpoint: found, next: found === opencpnUrl() ? undefined : askToAuthorize('opencpn') };
      },
    }),
    tool({
      name: 'opencpn_quit',
      description: 'Closes the OpenCPN that runs on the host, which ends its navigation and alarms.',
      effect: 'sends',
      run: (_input, { signal }) => runProgram('opencpn', ['--remote', '--quit'], signal),
    }),
    tool({
      name: 'opencpn_cli_list_plugins',
      description: "Lists the plugins of the host's OpenCPN, with their versions.",
      input: z.strictObject({ verbose }),
      effect: 'reads',
      run: ({ verbose }, { signal }) => cli(verbose, ['list-plugins'], signal),
    }),
    tool({
      name: 'opencpn_cli_install_plugin',
      description: "Downloads a plugin from OpenCPN's catalog and installs it on the host.",
      input: z.strictObject({ plugin_name, abi: argument.optional().describe('Such as `debian-x86_64:12`.'), verbose }),
      effect: 'sends',
      run: ({ plugin_name, abi, verbose }, { signal }) =>
        cli(verbose, [...(abi ? ['--abi', abi] : []), 'install-plugin', plugin_name], signal),
    }),
    tool({
      name: 'opencpn_cli_uninstall_plugin',
      description: "Removes a plugin from the host's OpenCPN.",
      input: z.strictObject({ plugin_name, verbose }),
      effect: 'destroys',
      run: ({ plugin_name, verbose }, { signal }) => cli(verbose, ['uninstall-plugin', plugin_name], signal),
    }),
  ];
}
