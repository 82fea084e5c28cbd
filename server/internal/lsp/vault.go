package lsp

import (
	"context"
	"fmt"

	"chaperone/protocol"
	"chaperone/server/internal/bojubot"
	"chaperone/server/internal/session"
)

const maxMentions = 20

func mentions(v *session.Vault, params protocol.MentionsParams) (any, error) {
	now, err := v.Judge.Now()
	return later(func(context.Context) (any, error) {
		var found protocol.Mentions
		for _, path := range now.View.Mentions(params.Query, maxMentions) {
			if !now.HidesName(path) {
				found.Files = append(found.Files, linkTo(v, path))
			}
		}
		return found, nil
	}), err
}

func link(v *session.Vault, params protocol.LinkParams) (any, error) {
	now, err := v.Judge.Now()
	return later(func(context.Context) (any, error) {
		path, ok := now.View.Link(params.Target, "")
		if !ok {
			return nil, fmt.Errorf("the vault has no file for %q", params.Target)
		}
		return linkTo(v, path), nil
	}), err
}

func linkTo(v *session.Vault, path string) protocol.Link {
	return protocol.Link{Path: v.Name(path), URI: session.FileURI(path)}
}

func offers(v *session.Vault, _ protocol.VaultParams) (any, error) {
	var offers protocol.Offers
	isNew, err := v.IsNew()
	if err != nil || !isNew {
		return offers, err
	}
	gone, err := v.Manager().GoneVaults()
	if err != nil {
		return nil, err
	}
	for _, root := range gone {
		offers.Moved = append(offers.Moved, session.FileURI(root))
	}
	// Settings that cannot be read are not offered. chaperone import says what is wrong with them.
	if found, err := bojubot.Read(v.Vault); err == nil {
		offers.Import = &found.Preview
	}
	return offers, nil
}

func importBojuBot(v *session.Vault, params protocol.ImportParams) (any, error) {
	found, err := bojubot.Read(v.Vault)
	if err != nil {
		return nil, err
	}
	defer v.Manager().SettingsChanged()
	return nil, found.Apply(v.Manager().Settings, params)
}

func adopt(v *session.Vault, params protocol.AdoptParams) (any, error) {
	from, err := session.FilePath(params.From)
	if err != nil {
		return nil, err
	}
	return nil, v.Adopt(from)
}
