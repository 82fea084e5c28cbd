package permissions

// FeatureBranch returns rules that let an agent work on "feature/*" branches and open a pull request,
// and that refuse forced pushes, pushes to the default branch, and merging.
func FeatureBranch(defaultBranch string) (allow, deny []string) {
	for _, command := range []string{
		"git switch -c feature/*", "git switch --create feature/*", "git switch feature/*",
		"git checkout -b feature/*", "git checkout feature/*",
		"git add *",
		"git commit -s*", "git commit -as*", "git commit --signoff *",
		"git commit * -s", "git commit * -s *", "git commit * -sm *", "git commit * --signoff", "git commit * --signoff *",
		"git push origin feature/*", "git push -u origin feature/*", "git push --set-upstream origin feature/*",
		"git push origin HEAD:feature/*", "git push -u origin HEAD:feature/*",
		"gh pr create *",
	} {
		allow = append(allow, "Bash("+command+")")
	}
	for _, command := range []string{
		"git push --force*", "git push --mirror *", "git push --all *", "git push --delete *", "git push --prune *", "git push --tags *",
		"git push * " + quoteWord(or(defaultBranch, "main"), false),
		"gh pr merge *", "gh api */merge*", "gh api *mergePullRequest*", "gh api *mergeBranch*", "gh api *AutoMerge*", "gh api *enqueuePullRequest*",
	} {
		deny = append(deny, "Bash("+command+")")
	}
	return allow, deny
}
