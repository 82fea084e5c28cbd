import { ChevronRight } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  class?: string;
  summary: ComponentChildren;
  children: ComponentChildren;
}

/** A row that opens. Its body is drawn only while it is open. */
export function Fold({ class: name = '', summary, children }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class={`ch-fold ${name}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight class="ch-chevron" />
        {summary}
      </summary>
      {open && <div class="ch-fold-body">{children}</div>}
    </details>
  );
}
