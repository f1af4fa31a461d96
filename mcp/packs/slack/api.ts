import { askToAuthorize, type Need, requiredValue } from '../../../lib/access/credential-store.ts';
import { sendForJson, urlOf } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { endpointNeed } from '../../frame/needs.ts';

export const TOKEN: Need = {
  name: 'SLACK_BOT_TOKEN',
  describe: "Your Slack app's bot token (xoxb-…), under OAuth & Permissions at https://api.slack.com/apps",
  isSecret: true,
};
export const SLACK_URL = endpointNeed('SLACK_API_URL', 'The Web API', 'https://slack.com/api');

/** The methods that are harmless to send twice. */
const REPEATABLE = /\.(info|list|open|getUploadURLExternal)$/;
const INVITE = 'Ask the user to invite the app to the channel with /invite.';
const BAD_TOKEN = ['invalid_auth', 'not_authed', 'token_revoked', 'token_expired', 'account_inactive'];
const EXPLANATIONS: Record<string, [problem: string, fix: string]> = {
  channel_not_found: ['the app sees no such channel', `Check the channel. If it is private: ${INVITE}`],
  not_in_channel: ['the app is not in that channel', INVITE],
  is_archived: ['the channel is archived', 'Choose another channel.'],
  user_not_found: ['there is no such user', 'Give an id such as U012AB3CD.'],
  restricted_action: ["the workspace's settings forbid it", 'Tell the user.'],
  ratelimited: ['there were too many calls', 'Try again in a minute.'],
  internal_error: [
    'it had a fault of its own',
    'It may have been carried out all the same: check before you repeat it.',
  ],
};

interface Envelope {
  ok?: boolean;
  error?: string;
  needed?: string;
}

/** Slack reports a refusal with status 200. The fields go as a form, since not every method takes JSON. */
export async function callSlack<Result>(method: string, fields: Fields, signal: AbortSignal): Promise<Result> {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const answer = await sendForJson<Result & Envelope>({
    service: 'Slack',
    url: urlOf(SLACK_URL.url())`/${method}`,
    method: 'POST',
    headers: { authorization: `Bearer ${requiredValue(TOKEN, 'slack')}` },
    body: new URLSearchParams(given.map(([name, it]): [string, string] => [name, formValue(it)])),
    isRepeatable: REPEATABLE.test(method),
    signal,
  });
  if (answer.ok) return answer;
  const { error = 'unknown_error' } = answer;
  const [problem, fix] = explain(error, answer.needed);
  throw new Failure('slack-refused', `Slack refused ${method}: ${problem} (${error}).`, { fix });
}

function formValue(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function explain(error: string, scope = 'that it needs'): [problem: string, fix: string] {
  if (BAD_TOKEN.includes(error)) return ['the token is not valid', askToAuthorize('slack')];
  if (error !== 'missing_scope') return EXPLANATIONS[error] ?? ['it could not carry out the call', 'Check the call.'];
  return [
    `the token lacks the scope ${scope}`,
    'Ask the user to add it under OAuth & Permissions and reinstall the app.',
  ];
}
