package session

import (
	"errors"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/store"
)

// ApprovedProposals lists the vault's proposals that are approved and have not run, so that they can still be taken back.
func (v *Vault) ApprovedProposals() ([]protocol.ApprovedProposal, error) {
	return v.manager.Store.ApprovedProposals(v.Root())
}

// revokeSavedRules removes what approving a proposal with "always" has saved. The rules would let its call through.
func (v *Vault) revokeSavedRules(proposal store.Approval) error {
	approved, err := v.ApprovedProposals()
	if err != nil {
		return err
	}
	for _, p := range approved {
		if p.Approval.ID != proposal.ID || p.Choice != protocol.ChoiceAlways {
			continue
		}
		defer v.manager.SettingsChanged()
		for _, rule := range proposal.Rules {
			if err := v.manager.Settings.RemoveRule(v.Root(), permissions.Allow, rule); err != nil && !errors.Is(err, settings.ErrNoSuchRule) {
				return err
			}
		}
	}
	return nil
}
