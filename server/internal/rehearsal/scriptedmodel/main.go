// Scriptedmodel serves a scripted model and a scratch world to tests that are not written in Go.
//
//	scriptedmodel [-script FILE] [-world DIR] [PROGRAM]...
//
// It prints one line of JSON and runs until its stdin closes. The line has the model's "url", a "control"
// address and, with -world, that folder's "home", "vault" and "env", with each PROGRAM on the PATH.
// A script is a [rehearsal.Script] as JSON. The control address serves:
//
//	POST /script            adds the script in the body
//	GET  /requests          all that the model received
//	GET  /results?marker=M  the results of M's calls
//	GET  /held?marker=M     answers once a step of M is held
//	POST /release?marker=M  ends M's holds
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"chaperone/server/internal/rehearsal"
)

func main() {
	script := flag.String("script", "", "a JSON `file` that maps markers to steps")
	root := flag.String("world", "", "an empty `folder` in which to make a home and a vault")
	flag.Parse()
	if err := run(*script, *root, flag.Args(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "scriptedmodel:", err)
		os.Exit(1)
	}
}

func run(script, root string, programs []string, stdin io.Reader, stdout io.Writer) error {
	model, err := rehearsal.StartModel(nil)
	if err != nil {
		return err
	}
	defer model.Close()
	if script != "" {
		file, err := os.Open(script)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := addScript(model, file); err != nil {
			return fmt.Errorf("%s: %w", script, err)
		}
	}
	server := httptest.NewServer(control(model))
	defer server.Close()
	defer server.CloseClientConnections()

	ready := map[string]any{"url": model.URL, "control": server.URL}
	if root != "" {
		world, err := rehearsal.NewWorld(root, model, programs...)
		if err != nil {
			return err
		}
		env := map[string]string{}
		for _, entry := range world.Env {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		ready["home"], ready["vault"], ready["env"] = world.Home, world.Vault, env
	}
	if err := json.NewEncoder(stdout).Encode(ready); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, stdin)
	return err
}

func addScript(model *rehearsal.Model, from io.Reader) error {
	var script rehearsal.Script
	decoder := json.NewDecoder(from)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&script); err != nil {
		return err
	}
	for marker, steps := range script {
		model.On(marker, steps...)
	}
	return nil
}

func control(model *rehearsal.Model) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, f func(r *http.Request, marker string) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			result, err := f(r, r.URL.Query().Get("marker"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(w).Encode(result)
		})
	}
	handle("POST /script", func(r *http.Request, _ string) (any, error) { return nil, addScript(model, r.Body) })
	handle("GET /requests", func(*http.Request, string) (any, error) {
		return append([]rehearsal.Request{}, model.Requests()...), nil
	})
	handle("GET /results", func(_ *http.Request, marker string) (any, error) { return model.Results(marker), nil })
	handle("GET /held", func(r *http.Request, marker string) (any, error) { return nil, model.AwaitHold(r.Context(), marker) })
	handle("POST /release", func(_ *http.Request, marker string) (any, error) {
		model.Release(marker)
		return nil, nil
	})
	return mux
}
