package memory

// Books is a shelf at one moment. It never changes, and stays the same pointer while no book does.
type Books struct{ ByRoot map[string]*Book }

// Of returns a vault's book, which is empty if nothing is remembered.
func (b *Books) Of(root string) *Book {
	if book := b.ByRoot[root]; book != nil {
		return book
	}
	return &Book{Format: format, Root: root}
}

// Empty reports whether no vault has a private note.
func (b *Books) Empty() bool {
	for _, book := range b.ByRoot {
		if len(book.Notes) > 0 {
			return false
		}
	}
	return true
}
