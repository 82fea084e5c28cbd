import { Check } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useFocus } from './hooks';

export interface Option {
  id: string;
  title: string;
  line?: string;
  icon?: ComponentChildren;
}

/** Where an arrow key, Home or End leads in a list that wraps, or nothing for any other key. */
export function stepped(key: string, index: number, length: number): number | undefined {
  const moves: Record<string, number> = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 };
  const place = moves[key];
  return place === undefined ? undefined : (place + length) % length;
}

interface OptionsProps {
  /** Each option's element has this id with its index after it. */
  id: string;
  options: Option[];
  highlighted: number;
  current?: string;
  onChoose: (option: Option) => void;
}

/** The rows of a list box. */
export function Options({ id, options, highlighted, current, onChoose }: OptionsProps) {
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => row.current?.scrollIntoView({ block: 'nearest' }), [highlighted]);
  return options.map((option, index) => (
    <div
      key={option.id}
      id={`${id}${index}`}
      ref={index === highlighted ? row : undefined}
      class="ch-option"
      role="option"
      aria-selected={index === highlighted}
      aria-current={option.id === current}
      onMouseDown={(event) => event.preventDefault()}
      onClick={() => onChoose(option)}
    >
      {option.icon}
      <div>
        <div class="ch-option-title">{option.title}</div>
        {option.line && <div class="ch-option-line">{option.line}</div>}
      </div>
      {option.id === current && <Check class="ch-option-mark" />}
    </div>
  ));
}

/** A panel above the composer. Escape, Tab out of it, or a click outside closes it. */
export function Popover({ onClose, children }: { onClose: () => void; children: ComponentChildren }) {
  const panel = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const page = panel.current?.ownerDocument;
    const outside = ({ target }: Event) => {
      // The button that opened the panel closes it by itself.
      if (!(target as Element).closest('.ch-popover, .ch-composer [aria-expanded="true"]')) onClose();
    };
    // A click elsewhere in VS Code never reaches this frame, which only loses the focus.
    page?.defaultView?.addEventListener('blur', onClose);
    page?.addEventListener('pointerdown', outside);
    page?.addEventListener('focusin', outside);
    return () => {
      page?.defaultView?.removeEventListener('blur', onClose);
      page?.removeEventListener('pointerdown', outside);
      page?.removeEventListener('focusin', outside);
    };
  }, [onClose]);
  return (
    <div ref={panel} class="ch-popover">
      {children}
    </div>
  );
}

interface PickerProps {
  label: string;
  options: Option[];
  current?: string;
  onChoose: (id: string) => void;
}

/** A list to choose one from, by arrow keys and Enter or by a click. */
export function Picker({ label, options, current, onChoose }: PickerProps) {
  const id = useId();
  const list = useFocus<HTMLDivElement>();
  const [highlighted, setHighlighted] = useState(() =>
    Math.max(
      0,
      options.findIndex((option) => option.id === current),
    ),
  );
  const onKeyDown = (event: KeyboardEvent) => {
    const place = stepped(event.key, highlighted, options.length);
    const option = options[highlighted];
    if (place !== undefined) setHighlighted(place);
    else if (option && (event.key === 'Enter' || event.key === ' ')) onChoose(option.id);
    else return;
    event.preventDefault();
  };
  return (
    <div
      ref={list}
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={`${id}${highlighted}`}
      onKeyDown={onKeyDown}
    >
      <Options {...{ id, options, highlighted, current }} onChoose={(option) => onChoose(option.id)} />
    </div>
  );
}
