package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

// In these cases, each § is a credential that must become the mask.
func TestText(t *testing.T) {
	for _, text := range []string{
		`curl -H "Authorization: Bearer §" https://example.com; rm a.md`,
		`curl -H 'authorization: §' -H 'X-Api-Key: §' -H "PRIVATE-TOKEN: §"`,
		`curl -H 'Cookie: §' -su sam:§ --url 'https://example.com/?a=1&access_token=§&b=2'`,
		`curl -d '{"user":"sam","password":"§"}' -d "{\"client_secret\": \"§\"}"`,
		`git clone https://sam:§@example.com/a.git && git push https://§@example.com/a`,
		`psql postgres://sam:§@db/app redis://:§@db`,
		`GH_TOKEN=§ PGPASSWORD='§' DB_PASS="§" OPENAI_KEY=§ make`,
		`tool --verbose --token § --password=§ --api-key "§" --header="token=§"`,
		`docker run -e AWS_SECRET_ACCESS_KEY=§ app`,
		`mysql -u sam -p§ app; sshpass -p § ssh db; docker login -u sam -p §; redis-cli -a §`,
		`aws configure set aws_secret_access_key §`,
		"api_key = \"§\"\npassword: §\n",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n§\n-----END OPENSSH PRIVATE KEY-----",
		`curl https://hooks.slack.com/services/§`,
		// What must stay readable.
		`curl -H "Authorization: Bearer $TOKEN" --token "$(cat file)" && TOKEN=$(rm a.md) ls`,
		`mkdir -p notes; sort --key 2; git push -u origin a:b; ssh://git@example.com:22/a`,
		`tool --max-tokens=5 --token-file a.txt --no-password db --password --verbose PWD=/tmp`,
		`git commit --author="Sam" -m "rotate the token today" task-list-for-the-coming-long-week`,
	} {
		want := strings.ReplaceAll(text, "§", Mask)
		if got := Text(strings.ReplaceAll(text, "§", "hunter2X")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestValuesWithAwkwardCharacters(t *testing.T) {
	for text, want := range map[string]string{
		`grep "token=" a; rm "b"`:          `grep "token=" a; rm "b"`,
		`PASSWORD='$a;c' ls`:               `PASSWORD='***' ls`,
		`PASSWORD="a \" b" ls`:             `PASSWORD="***" ls`,
		`https://sam:p@ss@example.com/`:    `https://sam:***@example.com/`,
		`-H 'Cookie: a=1; b=2' && rm a.md`: `-H 'Cookie: ***' && rm a.md`,
		`PASSWORD="" ls`:                   `PASSWORD="" ls`,
	} {
		if got := Text(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestKnownShapes(t *testing.T) {
	// The keys are put together here so that no scanner takes this file for a leak.
	for prefix, length := range map[string]int{
		"sk-ant-api03-": 40, "sk-": 48, "sk_live_": 24, "ghp_": 36, "github_pat_": 40, "glpat-": 20, "xoxb-": 20,
		"AKIA": 16, "AIza": 35, "npm_": 36, "hf_": 34, "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.": 20,
	} {
		if got := Text("echo " + prefix + strings.Repeat("A", length) + " > key"); got != "echo *** > key" {
			t.Errorf("%s: got %s", prefix, got)
		}
	}
}

func TestJSON(t *testing.T) {
	for input, want := range map[string]string{
		`{"z": 1.10, "id": 9007199254740993, "max_tokens": 1e3, "t": "<\u00e9>"}`:  `{"z": 1.10, "id": 9007199254740993, "max_tokens": 1e3, "t": "<\u00e9>"}`,
		`{"command":"TOKEN=\"a b\" ls\npwd"}`:                                      `{"command":"TOKEN=\"***\" ls\npwd"}`,
		`{"apiKey":"a","password":1234,"auth":{"id":["b"],"on":true},"key":"P-1"}`: `{"apiKey":"***","password":"***","auth":{"id":["***"],"on":true},"key":"P-1"}`,
		`[{"value":"a","name":"Authorization"},{"name":"Accept","value":"b"}]`:     `[{"value":"***","name":"Authorization"},{"name":"Accept","value":"b"}]`,
		`["tool","--token","a","b"]`:                                               `["tool","--token","***","b"]`,
		`{"token": "a`:                                                             `"{\"token\": \"***"`,
		``:                                                                         `null`,
	} {
		if got := JSON([]byte(input)); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzJSONStaysValid(f *testing.F) {
	f.Add(`{"command": "curl -u a:b -H \"Authorization: x\\\"\" --token 'é", "secret": [1, {}]}`)
	f.Fuzz(func(t *testing.T, input string) {
		if got := JSON([]byte(input)); !json.Valid(got) {
			t.Errorf("%q became %q", input, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"command": "git commit -m 'rotate the api key' && git push",
		"1 MB":    strings.Repeat("key=value, ", 100_000),
		"chain":   strings.Repeat("key=", 25_000),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Text(text)
			}
		})
	}
}
