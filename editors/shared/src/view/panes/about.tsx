import { Fragment } from 'preact';
import { useStore } from '../hooks';

/** The versions of the plugin, the server and each agent CLI. */
export function About() {
  const { status, surroundings } = useStore();
  return (
    <>
      <p>Chaperone stands between your editor and a coding agent, and decides every tool call.</p>
      <dl class="ch-facts">
        <dt>Editor plugin</dt>
        <dd>{surroundings?.version}</dd>
        <dt>Server</dt>
        <dd>{status?.version}</dd>
        {status?.engines.map(({ name, title, version, path }) => (
          <Fragment key={name}>
            <dt>{title}</dt>
            <dd>{path ? version || 'unknown version' : 'not found'}</dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}
