import { z } from 'zod';
import { Failure } from '../../../lib/system/errors.ts';
import { callSlack } from './api.ts';

/** A Slack id. Names are in lower case, so they never match. */
const ID = /^[CDGUW][A-Z\d]{8,}$/;
const MOST_PAGES = 100;

export const channel = z.string().trim().min(1).max(100).describe("A channel's name or id, or a user's id.");

interface ChannelPage {
  channels: { id: string; name: string }[];
  response_metadata?: { next_cursor?: string };
}

/** Resolves a name or an id. Nothing is cached, since a name may pass to another channel. */
export async function channelId(given: string, signal: AbortSignal): Promise<string> {
  if (ID.test(given)) return given;
  const name = given.replace(/^#/, '').normalize().toLowerCase();
  // One kind at a time, so that public channels need no scope for private ones.
  const id = (await find(name, 'public_channel', signal)) ?? (await find(name, 'private_channel', signal));
  if (id) return id;
  throw new Failure('no-channel', `The Slack app sees no channel #${name}.`, {
    fix: 'Check the name. If the channel is private, ask the user to invite the app with /invite.',
  });
}

/** Resolves a user's id to their direct-message channel, which a file needs and a message does not. */
export async function conversationId(given: string, signal: AbortSignal): Promise<string> {
  const id = await channelId(given, signal);
  if (!/^[UW]/.test(id)) return id;
  return (await callSlack<{ channel: { id: string } }>('conversations.open', { users: id }, signal)).channel.id;
}

async function find(name: string, types: string, signal: AbortSignal): Promise<string | undefined> {
  let cursor: string | undefined;
  for (let count = 0; count < MOST_PAGES; count++) {
    const fields = { types, exclude_archived: true, limit: 999, cursor };
    const page = await callSlack<ChannelPage>('conversations.list', fields, signal).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      const message = `#${name} was not found before the search ended. ${error.message}`;
      throw new Failure(error.code, message, { fix: `${error.fix} A channel's id needs no search.`, cause: error });
    });
    const found = page.channels.find((channel) => channel.name.normalize() === name);
    cursor = page.response_metadata?.next_cursor;
    if (found || !cursor) return found?.id;
  }
  throw new Failure('too-large', `#${name} is not on the first ${MOST_PAGES} pages of channels.`, {
    fix: "Give the channel's id.",
  });
}
