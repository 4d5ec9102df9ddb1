import { join } from 'node:path';
import { describeIf } from '../../support/corpus';
import { installedProject } from '../../support/installs';
import { root } from '../../support/user-project';
import { serveOverHttp } from './command';

/** The suite needs Node 22 or later. The server runs on the Node that runs the tests. */
const node =
  process.env.TOOLBIND_NODE_LTS ?? (parseInt(process.versions.node) >= 22 && process.execPath);

const ELICITATION = [
  'tools-call-elicitation',
  'elicitation-sep1034-defaults',
  'elicitation-sep1330-enums',
];

const INPUT_REQUIRED = [
  'basic-elicitation',
  'request-state',
  'multi-round',
  'missing-input-response',
  'result-type',
  'unsupported-methods',
  'tampered-state',
  'validate-input',
].map((name) => `input-required-result-${name}`);

/** The stable release has no scenarios for the newer revision. */
const SUITES = [
  { revision: '2025-11-25', flags: [], own: ELICITATION },
  {
    revision: '2026-07-28',
    flags: ['--spec-version', '2026-07-28'],
    own: [...INPUT_REQUIRED, 'http-custom-header-server-validation'],
  },
];

const SCENARIOS = [
  'tools-list',
  'tools-call-simple-text',
  'tools-call-image',
  'tools-call-audio',
  'tools-call-embedded-resource',
  'tools-call-mixed-content',
  'tools-call-error',
  'tools-call-with-progress',
  'json-schema-2020-12',
  'dns-rebinding-protection',
];

describeIf(node)('toolbind serve under the official conformance suite', () => {
  let project, server;
  beforeAll(async () => {
    project = installedProject('between');
    server = await serveOverHttp(join(root, 'dist/src/cli/main.js'), [
      join(root, 'build/samples/mcp/conformance.js'),
      '--client-approves',
    ]);
  });
  afterAll(() => server?.stop());

  describe.each(SUITES)('for $revision', ({ revision, flags, own }) => {
    it.each([...SCENARIOS, ...own])('passes %s', (scenario) => {
      const suite = `../node_modules/suite-${revision}/dist/index.js`;
      const args = ['server', '--url', server.url.href, '--scenario', scenario, ...flags];
      expect(project.output(node, [suite, ...args])).toMatch(
        /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/,
      );
    });
  });

  it('gets only a warning for not taking an answer that comes without its requestState', () => {
    const scenario = 'input-required-result-ignore-extra-params';
    const args = ['server', '--url', server.url.href, '--scenario', scenario, ...SUITES[1].flags];
    const { stdout } = project.run(node, [
      '../node_modules/suite-2026-07-28/dist/index.js',
      ...args,
    ]);
    expect(stdout).toMatch(/0 failed, 1 warnings/);
  });
});
