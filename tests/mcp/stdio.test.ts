import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { describeWithDocker, IMAGES, startContainer } from '../support/docker.ts';
import { CLI, makeHost } from '../support/host.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { PATIENCE } from '../support/terminal.ts';

const PROMISED = `
  check_with_agent chat_with_context agent_to_agent get_next_step recommend_tool list_available_tools
  list_anthropic_models check_env say_hello
  list_triggers get_trigger create_trigger update_trigger toggle_trigger delete_trigger record_fire_result
  check_monitor_status
  file_read file_write file_stat file_exists file_delete file_copy file_move file_diff file_backup file_list_versions
  file_restore file_patch file_list file_find_by_name file_search_content file_tree file_find_recent
  crawl_url crawl_batch raw_html set_auth_token crawl_status
  google_search google_search_markdown set_serpapi_key serpapi_status
  gcal_status gcal_auth_setup gcal_complete_auth gcal_setup_guide gcal_list_calendars gcal_list_events
  gcal_create_event gcal_update_event gcal_delete_event gcal_freebusy
  gmail_status gmail_auth_setup gmail_complete_auth gmail_list_messages gmail_search gmail_get_message gmail_get_thread
  gmail_send gmail_reply gmail_create_draft gmail_delete gmail_mark_read gmail_mark_unread gmail_add_label
  gmail_remove_label gmail_list_labels
  gdrive_status gdrive_auth_setup gdrive_complete_auth gdrive_list_files gdrive_search gdrive_get_file gdrive_download
  gdrive_export gdrive_upload gdrive_create_folder gdrive_move gdrive_copy gdrive_delete gdrive_share
  gdrive_get_permissions
  slack_send_message slack_send_image slack_upload_file slack_get_user slack_get_channel
  create_note read_note update_note delete_note open_note list_active_notes list_saved_notes search_notes
  find_note_by_name sticky_status
  vhf_get_status vhf_set_channel vhf_set_frequency vhf_set_recording
  opencpn_get_rest_config opencpn_set_rest_config opencpn_detect_rest_endpoint opencpn_quit opencpn_ping
  opencpn_get_version opencpn_list_routes opencpn_activate_route opencpn_push_gpx opencpn_send_plugin_message
  opencpn_cli_list_plugins opencpn_cli_install_plugin opencpn_cli_uninstall_plugin
  get_marine_forecast get_marine_warnings get_active_tropical_cyclones get_cyclone_forecast weather_geocode
  weather_forecast weather_marine weather_archive
  logs_status logs_tail logs_list_files logs_read_file
  time_now time_convert time_list_timezones
  wait_at_water_cooler take_cups recycle_cups
  transcribe_wav check_transcription_status
  radio_net_transmit radio_net_receive talk_to_human report_to_supervisor view_supervisor_reports`.match(/\w+/g);
const MESSAGE = { channel: 'C012AB3CD', text: 'Hello' };

/** The official client. With `answer`, it is one that can ask its user. */
async function connect(host, args, { cwd = host.root, env = {}, answer } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities: answer ? { elicitation: {} } : {} });
  if (answer) client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({ action: answer(params.message) }));
  const program = { command: process.execPath, args: [CLI, 'mcp', ...args], cwd, env: { ...host.env, ...env } };
  await client.connect(new StdioClientTransport({ ...program, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const call = async (name, input, options) =>
    (await client.callTool({ name, arguments: input }, undefined, options)).content[0].text;
  return { client, call };
}

async function slack(answer = () => ({ json: { ok: true, ts: '1712345678.123456' } })) {
  const { url, requests } = await serveStandIn(answer);
  return { requests, env: { SLACK_API_URL: url, SLACK_BOT_TOKEN: 'xoxb-made-up-key' } };
}

it('lists every tool, each under a name of its own', async () => {
  const { client } = await connect(makeHost(), ['all']);
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(PROMISED.filter((name) => !names.includes(name))).toEqual([]);
  expect(new Set(names).size).toBe(names.length);
});

it('works on the current folder, prints only answers, and ends with its input', async () => {
  const host = makeHost();
  const cwd = path.dirname(host.write({ 'project/a.txt': '' }));
  const clientInfo = { name: 'sh', version: '1' };
  const input = [
    { id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } },
    { method: 'notifications/initialized' },
    { id: 2, method: 'tools/list' },
  ].map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const { status, stdout } = await host.cli(['mcp', 'files'], { cwd, input: input.join('') });
  expect([status, stdout.match(/.+/g).map((line) => JSON.parse(line).id)]).toEqual([0, [1, 2]]);

  const write = async (args, options) =>
    (await connect(host, ['files', ...args], options)).call('file_write', { file_path: 'b.txt', content: 'b' });
  expect(await write(['--sandbox', 'read-only'], { cwd })).toContain('read-only');
  await write([], { cwd });
  expect(readFileSync(`${cwd}/b.txt`, 'utf8')).toBe('b');
  expect(await write([], { cwd: host.home })).toContain('because it holds');
});

it('takes the longest file in one call', async () => {
  const host = makeHost();
  const cwd = path.dirname(host.write({ 'project/a.txt': '' }));
  const { call } = await connect(host, ['files'], { cwd });
  expect(await call('file_write', { file_path: 'a.txt', content: '語'.repeat(4e6) })).toContain('"size":12000000');
});

it('asks through the client before it sends, and refuses if the client cannot ask', async () => {
  const host = makeHost();
  const { requests, env } = await slack();
  const [questions, answers] = [[], ['decline', 'accept']];
  const asking = await connect(host, ['slack'], { env, answer: (text) => questions.push(text) && answers.shift() });
  const silent = await connect(host, ['slack'], { env });
  expect(await silent.call('slack_send_message', MESSAGE)).toContain('--allow-tool slack_send_message');
  expect(await asking.call('slack_send_message', MESSAGE)).toContain('declined');
  expect(requests).toEqual([]);
  expect(await asking.call('slack_send_message', MESSAGE)).toContain('1712345678.123456');
  expect(questions[1]).toMatch(/slack_send_message[^]*Hello/);
});

it('drops the request of a call that is cancelled', async () => {
  const cancel = new AbortController();
  let isDropped = false;
  const { env } = await slack(({ response }) => {
    response.once('close', () => (isDropped = true));
    cancel.abort();
  });
  const { call } = await connect(makeHost(), ['slack', '--allow-tool', 'slack_send_message'], { env });
  await expect(call('slack_send_message', MESSAGE, { signal: cancel.signal })).rejects.toThrow();
  await expect.poll(() => isDropped, { ...PATIENCE, timeout: 10_000 }).toBe(true);
});

describeWithDocker('a workspace that is named', () => {
  it('is where the files are', async () => {
    const container = startContainer(IMAGES.busybox);
    const { call } = await connect(makeHost(), ['files', '-w', `docker:${container}`, '--workdir', '/etc']);
    expect(await call('file_read', { file_path: 'passwd' })).toContain('dev:');
  });
});
