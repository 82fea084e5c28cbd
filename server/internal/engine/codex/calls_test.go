package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"chaperone/permissions"
	"chaperone/server/internal/engine/codex/hook"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/vault"
)

// Codex offers this tool only with a ChatGPT login, so the hook's request is written out here.
func TestAPrivateImageIsNotUploadedForReference(t *testing.T) {
	v, err := vault.Open(t.TempDir())
	if err == nil {
		err = os.WriteFile(v.Abs("me.png"), nil, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	policy := permissions.New(permissions.Config{Vault: v.Root()})
	situation := permissions.Situation{Mode: permissions.Full, Files: v.View([]string{"me.png"}, nil)}
	for _, tool := range []string{"image_genimagegen", "image_gen.imagegen"} {
		for image, want := range map[string]permissions.Verdict{v.Abs("me.png"): permissions.Deny, "../me.png": permissions.Deny, "cat.png": permissions.Allow} {
			input := assert.JSON(object{"prompt": "a sketch", "referenced_image_paths": []string{"logo.png", image}})
			request := hook.Request{Tool: tool, Input: json.RawMessage(input), Cwd: filepath.Join(v.Root(), "art")}
			got, err := new(agent).translate(t.Context(), request)
			if err != nil || isInert(tool) {
				t.Fatalf("%s does not reach the policy: %v", tool, err)
			}
			assert.Equal(t, "input", string(got.calls[0].Input), input)
			assert.Equal(t, image, policy.Decide(got.calls[0].Call, situation).Verdict, want)
		}
	}
}
