package search

import (
	"context"
	"encoding/json"
	"fmt"
)

// A Tool describes one of the tools to the model.
type Tool struct {
	Name string
	// As is the tool in the rule syntax as which a call is judged.
	As          string
	Description string
	Schema      json.RawMessage
}

// Tools returns grep and glob.
func Tools() []Tool {
	return []Tool{
		{Name: "grep", As: "Grep", Description: grepDescription, Schema: json.RawMessage(grepSchema)},
		{Name: "glob", As: "Glob", Description: globDescription, Schema: json.RawMessage(globSchema)},
	}
}

// Run runs a tool, given by its Name or As. An error is a message for the model.
func (s Searcher) Run(ctx context.Context, tool string, raw json.RawMessage) (Result, error) {
	switch tool {
	case "grep", "Grep":
		input, err := decode[GrepInput](raw)
		if err != nil {
			return Result{}, err
		}
		return s.Grep(ctx, input)
	case "glob", "Glob":
		input, err := decode[GlobInput](raw)
		if err != nil {
			return Result{}, err
		}
		return s.Glob(ctx, input)
	}
	return Result{}, fmt.Errorf("there is no search tool named %q", tool)
}

// GrepInput is a call to grep. Its schema says what the fields mean.
type GrepInput struct {
	Pattern      string `json:"pattern"`
	Path         string `json:"path"`
	Glob         string `json:"glob"`
	Type         string `json:"type"`
	OutputMode   string `json:"output_mode"`
	IgnoreCase   bool   `json:"-i"`
	LineNumbers  *bool  `json:"-n"`
	OnlyMatching bool   `json:"-o"`
	After        int    `json:"-A"`
	Before       int    `json:"-B"`
	Around       int    `json:"-C"`
	Context      int    `json:"context"`
	Multiline    bool   `json:"multiline"`
	HeadLimit    int    `json:"head_limit"`
	Offset       int    `json:"offset"`
}

const grepDescription = `Searches the text of files with a regular expression. Use it in place of grep or rg in the shell: it is fast, and needs no approval inside the vault.

- The syntax is RE2, much as in ripgrep: "log.*Error", "func\s+\w+", "todo|fixme". There is no look-around or back-reference. Escape literal brackets: "\[\[Note\]\]". \w and \b know only ASCII; use \pL for any letter.
- A match lies within one line unless multiline is set.
- Results are in order of path, as path:line:text. Paths in the vault are relative to its top folder.
- It skips binary files, symlinks, .obsidian, .trash, and what .gitignore or .ignore lists. To search an ignored folder, give it as path.`

const grepSchema = `{"type":"object","required":["pattern"],"additionalProperties":false,"properties":{` +
	`"pattern":{"type":"string","description":"The regular expression to look for."},` +
	`"path":{"type":"string","description":"The file or folder to search. Leave it out for the whole vault."},` +
	`"glob":{"type":"string","description":"Search only files that match, such as *.md, *.{ts,tsx} or src/**/*.go. Start with ! to leave them out instead."},` +
	`"type":{"type":"string","description":"Search only one kind of file: md, js, ts, py, go, rust, java, or any file extension."},` +
	`"output_mode":{"type":"string","enum":["content","files_with_matches","count"],"description":"content (the default) gives the matching lines, files_with_matches only the paths, count the number of matching lines in each file."},` +
	`"-i":{"type":"boolean","description":"Ignore case."},` +
	`"-n":{"type":"boolean","description":"Give line numbers. The default is true."},` +
	`"-o":{"type":"boolean","description":"Give only the matching parts of lines, one a line."},` +
	`"-A":{"type":"integer","minimum":0,"description":"Lines to show after each match."},` +
	`"-B":{"type":"integer","minimum":0,"description":"Lines to show before each match."},` +
	`"-C":{"type":"integer","minimum":0,"description":"Lines to show before and after each match."},` +
	`"context":{"type":"integer","minimum":0,"description":"The same as -C."},` +
	`"multiline":{"type":"boolean","description":"Let a match span lines, and let . match a line break."},` +
	`"head_limit":{"type":"integer","minimum":0,"description":"The most lines to return. The default is 250."},` +
	`"offset":{"type":"integer","minimum":0,"description":"Lines of the result to skip, to get its next page."}}}`

// GlobInput is a call to glob. Its schema says what the fields mean.
type GlobInput struct {
	Pattern   string `json:"pattern"`
	Path      string `json:"path"`
	HeadLimit int    `json:"head_limit"`
	Offset    int    `json:"offset"`
}

const globDescription = `Finds files by name, the most recently changed first. Use it in place of find or ls -R in the shell: it is fast, and needs no approval inside the vault.

- Patterns are like "**/*.md", "src/**/*.{ts,tsx}" or "*meeting*", and ignore case. One with no slash matches at any depth; "./*.md" stays in the folder itself.
- Paths in the vault are relative to its top folder.
- It skips .obsidian, .trash, and what .gitignore or .ignore lists. To look in an ignored folder, start the pattern with it.`

const globSchema = `{"type":"object","required":["pattern"],"additionalProperties":false,"properties":{` +
	`"pattern":{"type":"string","description":"The glob that paths must match."},` +
	`"path":{"type":"string","description":"The folder to search. Leave it out for the whole vault."},` +
	`"head_limit":{"type":"integer","minimum":0,"description":"The most paths to return. The default is 100."},` +
	`"offset":{"type":"integer","minimum":0,"description":"Paths to skip, to get the next page."}}}`
