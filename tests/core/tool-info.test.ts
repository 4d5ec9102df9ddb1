import { ExecutionMode, ToolInfo } from 'toolbind';

describe('ToolInfo', () => {
  it('is Sequential with an empty object schema by default', () => {
    const info = new ToolInfo('ping', 'Checks that the service is up.');
    expect(info.parameters).toEqual({ type: 'object', properties: {} });
    expect(info.executionMode).toBe(ExecutionMode.Sequential);
  });

  it('gives a new info for another execution mode', () => {
    const info = new ToolInfo('ping', 'Checks that the service is up.', undefined, {
      tags: ['ops'],
    });
    const parallel = info.withExecutionMode(ExecutionMode.Parallel);
    expect(parallel).toMatchObject({ name: 'ping', tags: ['ops'], executionMode: 'parallel' });
    expect(info.executionMode).toBe(ExecutionMode.Sequential);
  });

  it('clones deeply', () => {
    const info = new ToolInfo('ping', 'Checks.').withExecutionMode(ExecutionMode.Parallel);
    const clone = info.clone();
    expect(clone).toEqual(info);
    clone.parameters.properties.added = {};
    expect(info.parameters.properties).toEqual({});
  });

  it('keeps its mode and tags out of its JSON', () => {
    const info = new ToolInfo('ping', 'Checks.', undefined, { tags: ['ops'] });
    expect(JSON.stringify(info.withExecutionMode(ExecutionMode.Parallel))).toBe(
      '{"name":"ping","description":"Checks.","parameters":{"type":"object","properties":{}}}',
    );
  });
});
