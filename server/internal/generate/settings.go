package main

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"

	"chaperone/permissions"
	"chaperone/server/internal/settings"
)

// settingsSchema returns the schema of a settings file that holds defaults when it is empty.
func settingsSchema(title string, defaults any) (*jsonschema.Schema, error) {
	src, err := readSource("server/internal/settings")
	if err != nil {
		return nil, err
	}
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		LookupComment: src.comment,
		Mapper:        asWritten,
	}
	schema := reflector.Reflect(defaults)
	// Editors give completion for this draft, and for no later one in full.
	schema.Version, schema.Title, schema.Description = "http://json-schema.org/draft-07/schema#", title, ""
	schema.Extras = map[string]any{"allowComments": true, "allowTrailingCommas": true}
	schema.Properties.Set("$schema", &jsonschema.Schema{Type: "string"})
	text, err := json.Marshal(defaults)
	if err != nil {
		return nil, err
	}
	var values any
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	addDefaults(schema, values)
	return schema, nil
}

// asWritten returns the schema of a type that a file holds as a string.
func asWritten(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[permissions.Rule](), reflect.TypeFor[settings.Entry](), reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", MinLength: new(uint64(1))}
	case reflect.TypeFor[permissions.Mode]():
		schema := &jsonschema.Schema{Type: "string"}
		for _, mode := range permissions.Modes() {
			schema.Enum = append(schema.Enum, string(mode))
		}
		return schema
	}
	return nil
}

func addDefaults(schema *jsonschema.Schema, value any) {
	object, ok := value.(map[string]any)
	if !ok {
		schema.Default = value
		return
	}
	for key, value := range object {
		addDefaults(schema.Properties.Value(key), value)
	}
}
