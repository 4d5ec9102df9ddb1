import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getCompilerOptionsFromTsConfig, Project, ts } from 'ts-morph';
import { messageOf } from '../../runtime/messages';
import { CommandError } from '../terminal';
import { placeOf } from './extraction';

/** The compiler's codes for an `extends` that leads nowhere. */
const MISSING_BASE = [5012, 6053];

/** A compiled project. */
export interface Sources {
  checker: ts.TypeChecker;
  options: ts.CompilerOptions;
  /** The project's own files, sorted, without declaration files and the generated one. */
  files: ts.SourceFile[];
  /** Everything of the user's that the result depends on. */
  inputs: string[];
  syntaxErrors: string[];
}

/** The tsconfig.json that `--project` names: the file itself, or the one in that folder. */
export function configFileOf(project: string): string {
  const isFolder = statSync(project, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? join(project, 'tsconfig.json') : project;
  if (statSync(file, { throwIfNoEntry: false })) return resolve(file);
  throw new CommandError(`${file} does not exist. Name your tsconfig.json with --project.`);
}

export function openProject(configFile: string, out?: string): Sources {
  const program = compile(configFile);
  const own = program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('/node_modules/') && resolve(fileName) !== out)
    .sort((a, b) => (a.fileName < b.fileName ? -1 : 1));
  const files = own.filter((file) => !file.isDeclarationFile && /\.[cm]?tsx?$/.test(file.fileName));
  return {
    checker: program.getTypeChecker(),
    options: program.getCompilerOptions(),
    files,
    inputs: own.map((file) => file.fileName),
    syntaxErrors: files
      .flatMap((file) => program.getSyntacticDiagnostics(file).slice(0, 1))
      .map(
        ({ file, start, messageText }) =>
          `${placeOf(file, start)}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
      ),
  };
}

function compile(tsConfigFilePath: string): ts.Program {
  try {
    // Only a missing base is an error. Others may be about options that a newer compiler knows.
    const { errors } = getCompilerOptionsFromTsConfig(tsConfigFilePath);
    const lost = errors.find((error) => MISSING_BASE.includes(error.getCode()));
    if (lost)
      throw new Error(ts.flattenDiagnosticMessageText(lost.compilerObject.messageText, ' '));
    // strictNullChecks is forced on, or the compiler drops `null` and `undefined` from every type.
    const project = new Project({ tsConfigFilePath, compilerOptions: { strictNullChecks: true } });
    return project.getProgram().compilerObject;
  } catch (error) {
    throw new CommandError(`${tsConfigFilePath} cannot be read: ${messageOf(error)}`);
  }
}
