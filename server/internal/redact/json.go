package redact

import (
	"encoding/json"
	"strings"

	"github.com/tailscale/hujson"
)

// JSON returns input with its credentials masked, and all else byte for byte as it was.
// The result is always valid JSON: input that is not comes back as a string, and empty input as null.
func JSON(input json.RawMessage) json.RawMessage {
	if len(input) == 0 {
		return json.RawMessage("null")
	}
	// This also bounds the depth, which the parser does not.
	if json.Valid(input) {
		if root, err := hujson.Parse(input); err == nil {
			maskValue(&root, false)
			return root.Pack()
		}
	}
	return json.RawMessage(hujson.String(Text(string(input))))
}

// maskValue masks all of a value that is known to be secret, and else what looks so.
func maskValue(v *hujson.Value, secret bool) {
	switch value := v.Value.(type) {
	case hujson.Literal:
		text := stringOf(v)
		if secret && (text != "" || value.Kind() == '0') {
			v.Value = hujson.String(Mask)
		} else if safe := Text(text); safe != text {
			v.Value = hujson.String(safe)
		}
	case *hujson.Array:
		// A list may be a program's arguments.
		afterFlag := false
		for i := range value.Elements {
			text := stringOf(&value.Elements[i])
			isFlag := strings.HasPrefix(text, "-")
			maskValue(&value.Elements[i], secret || afterFlag && !isFlag)
			afterFlag = isFlag && !strings.Contains(text, "=") && isSecretName(text)
		}
	case *hujson.Object:
		// Headers and variables often come as {"name": ..., "value": ...}.
		named := false
		for i := range value.Members {
			key := strings.ToLower(stringOf(&value.Members[i].Name))
			named = named || (key == "name" || key == "key") && isSecretName(stringOf(&value.Members[i].Value))
		}
		for i := range value.Members {
			key := stringOf(&value.Members[i].Name)
			maskValue(&value.Members[i].Value, secret || isSecretName(key) || named && strings.EqualFold(key, "value"))
		}
	}
}

func stringOf(v *hujson.Value) string {
	if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}
