package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// A source holds what reflection cannot see in a package.
type source struct {
	// comments are keyed by "Type" and "Type.Field".
	comments map[string]string
	// constants lists the values of each named string type.
	constants map[string][]any
}

// readSource reads the package in the module's folder dir.
func readSource(dir string) (*source, error) {
	names, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
	if err != nil {
		return nil, err
	}
	src := &source{comments: map[string]string{}, constants: map[string][]any{}}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				src.add(decl)
			}
		}
	}
	return src, nil
}

func (s *source) add(decl *ast.GenDecl) {
	oneLine := func(doc *ast.CommentGroup) string { return strings.Join(strings.Fields(doc.Text()), " ") }
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.comments[spec.Name.Name] = oneLine(decl.Doc)
			if record, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range record.Fields.List {
					for _, name := range field.Names {
						s.comments[spec.Name.Name+"."+name.Name] = oneLine(field.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			kind, named := spec.Type.(*ast.Ident)
			for _, value := range spec.Values {
				if literal, ok := value.(*ast.BasicLit); ok && named && decl.Tok == token.CONST {
					if text, err := strconv.Unquote(literal.Value); err == nil {
						s.constants[kind.Name] = append(s.constants[kind.Name], text)
					}
				}
			}
		}
	}
}

// comment is the doc comment of a type or, when name is given, of that field.
func (s *source) comment(t reflect.Type, name string) string {
	if name == "" {
		return s.comments[t.Name()]
	}
	comment := s.comments[t.Name()+"."+name]
	// Its readers know the key, and not the Go field.
	if rest, ok := strings.CutPrefix(comment, name+" "); ok {
		field, _ := t.FieldByName(name)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return "`" + key + "` " + rest
	}
	return comment
}

// refTo is a reference to the definition with the given name.
func refTo(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }
