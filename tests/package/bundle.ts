import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/user-project';

let bundles = 0;

/** Bundles a file of a user's project for production, and gives the path of the bundle. */
export function bundle(project, bundler, entry, settings = {}) {
  const folder = join(project.folder, `bundle-${++bundles}`);
  const script = join(root, 'tests/fixtures/bundles/bundle.mjs');
  project.output(process.execPath, [script, bundler, entry, folder, JSON.stringify(settings)]);
  return join(
    folder,
    readdirSync(folder).find((file) => /^main\.[cm]js$/.test(file)),
  );
}
