// Follows docs/tutorial.md as a new user would, with the packed package and a scripted model.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { scriptedServer } from './samples/providers/scripted-server';
import { describeWithRelease, readReleased } from './support/examples';
import { installedProject } from './support/installs';
import { root } from './support/user-project';

describe("today's tutorial", () => follow((page) => readFileSync(join(root, page), 'utf8')));
describeWithRelease('the tutorial of 0.2', () => follow(readReleased));

function follow(read) {
  const blocksOf = (page, language) =>
    [...read(page).matchAll(/^```(\w+)\n([^]*?)^```/gm)]
      .filter(([, name]) => name === language)
      .map(([, , code]) => code);
  const tutorial = (language) => blocksOf('docs/tutorial.md', language);

  let project;
  beforeAll(() => {
    project = installedProject('bare');
    project.link('@anthropic-ai/sdk', 'tsx', '.bin/tsx');
    const [orders, main] = tutorial('ts');
    project.write({ 'tsconfig.json': tutorial('json')[0], 'orders.ts': orders, 'main.ts': main });
  });

  it('calls the tools from the command line', () => {
    // What npm says of its own settings is no part of the tutorial.
    const script = `exec 2>&1\nexport npm_config_loglevel=error\n${tutorial('sh')[1]}`;
    const { stdout } = project.run('sh', ['-c', script]);
    expect(stdout).toBe(tutorial('text')[0]);
  });

  it('runs the loop through the real client, and asks before the refund', async () => {
    const order = 'A-7';
    const server = await scriptedServer('anthropic', [
      { id: 'msg_1', calls: [{ id: 'c1', name: 'findOrder', input: { order } }] },
      { id: 'msg_2', calls: [{ id: 'c2', name: 'refund', input: { order, cents: 9000 } }] },
      { text: 'Order A-7 is refunded in full.' },
    ]);
    const env = { ...process.env, ANTHROPIC_API_KEY: 'dummy', ANTHROPIC_BASE_URL: server.url };
    const child = spawn('npx', ['tsx', 'main.ts', 'scripted', 'Refund it.'], {
      cwd: project.folder,
      env,
    });
    child.stdin.end('yes\n');
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
    server.close();
    // A terminal would echo the answer.
    expect({ stdout, stderr }).toMatchObject({ stdout: tutorial('text')[1].replace('yes\n', '') });
  });

  it("runs the README's example under tsx", () => {
    project.write({ 'readme.ts': blocksOf('README.md', 'ts')[0] });
    expect(project.output('npx', ['tsx', 'readme.ts'])).toBe(blocksOf('README.md', 'text')[0]);
  });
}
