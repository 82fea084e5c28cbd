package main

import (
	"maps"
	"reflect"

	"github.com/invopop/jsonschema"

	"chaperone/protocol"
)

// A wireSchema is a JSON Schema of every wire type, with the table of methods beside it.
type wireSchema struct {
	Schema      string                 `json:"$schema"`
	Title       string                 `json:"title"`
	Version     int                    `json:"version"`
	Methods     []wireMethod           `json:"methods"`
	Definitions jsonschema.Definitions `json:"$defs"`
}

// A wireMethod refers to the definitions of its params and result, where it has them.
type wireMethod struct {
	Name         string             `json:"name"`
	Description  string             `json:"description"`
	Notification bool               `json:"notification,omitzero"`
	Params       *jsonschema.Schema `json:"params,omitzero"`
	Result       *jsonschema.Schema `json:"result,omitzero"`
}

func protocolSchema() (*wireSchema, error) {
	src, err := readSource("protocol")
	if err != nil {
		return nil, err
	}
	wire := &wireSchema{
		Schema:      jsonschema.Version,
		Title:       "Chaperone's extension to LSP",
		Version:     protocol.Version,
		Definitions: jsonschema.Definitions{},
	}
	reflector := jsonschema.Reflector{
		// Later releases add fields, so a reader must accept those that it does not know.
		AllowAdditionalProperties: true,
		LookupComment:             src.comment,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			values, isEnum := src.constants[t.Name()]
			if !isEnum {
				return nil
			}
			wire.Definitions[t.Name()] = &jsonschema.Schema{Type: "string", Enum: values, Description: src.comment(t, "")}
			return refTo(t.Name())
		},
	}
	define := func(value any) *jsonschema.Schema {
		if value == nil {
			return nil
		}
		maps.Copy(wire.Definitions, reflector.Reflect(value).Definitions)
		return refTo(reflect.TypeOf(value).Name())
	}
	for _, m := range protocol.Methods() {
		wire.Methods = append(wire.Methods, wireMethod{m.Name, m.Doc, m.Notification, define(m.Params), define(m.Result)})
	}
	return wire, nil
}
