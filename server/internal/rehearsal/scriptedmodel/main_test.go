package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAScriptIsServedAndItsRequestsAreShown(t *testing.T) {
	stdin, closeStdin := io.Pipe()
	output, stdout := io.Pipe()
	root, done := t.TempDir(), make(chan error)
	go func() {
		err := run("", root, nil, stdin, stdout)
		stdout.CloseWithError(err)
		done <- err
	}()
	var ready struct {
		URL, Control string
		Env          map[string]string
	}
	if err := json.NewDecoder(output).Decode(&ready); err != nil || ready.Env["ANTHROPIC_BASE_URL"] != ready.URL {
		t.Fatalf("%+v, %v", ready, err)
	}
	for _, c := range []struct{ method, url, body, want string }{
		{"POST", ready.Control + "/script", `{"[m]": [{"txet": "hi"}]}`, `unknown field "txet"`},
		{"POST", ready.Control + "/script", `{"[m]": [{"text": "scripted words"}]}`, "null"},
		{"POST", ready.URL + "/v1/messages", `{"stream": true, "messages": [{"role": "user", "content": "say [m]"}]}`, "scripted words"},
		{"GET", ready.Control + "/requests", "", `"marker":"[m]"`},
	} {
		request, _ := http.NewRequest(c.method, c.url, strings.NewReader(c.body))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(got), c.want) {
			t.Errorf("%s %s: %s", c.method, c.url, got)
		}
	}
	closeStdin.Close()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
