import { expect, test } from 'vitest';
import { MALFORMED, type Message, parseMessage, Requests } from '../../lib/codex/rpc.ts';

const parse = (line: string): Message => parseMessage(Buffer.from(line));

test.each([
  '{"id":1,"method":"a","params":{"b":null},"trace":{}}',
  '{"jsonrpc":"2.0","method":"a"}',
  '{"id":"x","result":{"a":1}}',
  '{"id":0,"error":{"code":-1,"message":"no","data":[1]}}',
])('a well-formed message keeps every field: %s', (line) => {
  expect(parse(line)).toEqual(JSON.parse(line));
});

test('null stands for no parameters, and for an empty result', () => {
  expect(parse('{"id":1,"method":"a","params":null}')).toEqual({ id: 1, method: 'a' });
  expect(parse('{"id":1,"result":null}')).toEqual({ id: 1, result: {} });
});

test.each([
  '',
  '{"id":1',
  'null',
  '[{"id":1}]',
  '{"id":{"toString":0}}',
  '{"id":{"toString":0},"method":"a"}',
  '{"id":null,"error":{"code":1,"message":"no"}}',
  '{"method":{"toString":0}}',
  '{"method":"a","params":"b"}',
  '{"params":{}}',
])('a malformed message that cannot be answered is empty: %s', (line) => {
  expect(parse(line)).toEqual({});
});

test.each(['{"id":1,"method":7}', '{"id":1,"method":null}', '{"id":1,"method":"a","params":[]}'])(
  'a malformed request keeps its id, for the error: %s',
  (line) => {
    expect(parse(line)).toEqual({ id: 1, method: MALFORMED });
  },
);

test.each(['"result":7', '"error":"no"', '"error":{"code":1,"message":{"toString":0}}'])(
  'a malformed reply fails its request: %s',
  async (rest) => {
    const requests: Requests = new Requests(({ id }) => requests.settle(parse(`{"id":"${id}",${rest}}`)));
    await expect(requests.call('a')).rejects.toThrow('The reply was malformed.');
  },
);
