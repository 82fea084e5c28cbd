package session

import (
	"strconv"
	"strings"
	"unicode"

	"chaperone/protocol"
)

// A reply is a prompt that answers proposals and says nothing else, such as "1 and 3 yes" or "1 yes, 2 no".
type reply map[int]protocol.Choice

// parseReply reads a whole prompt as a reply. Any other word, or a number without a verdict or with two, makes it ordinary text.
func parseReply(text string) (reply, bool) {
	text = strings.TrimRight(strings.ToLower(strings.TrimSpace(text)), ".!")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:&", r) })
	answers := reply{}
	var numbers []int
	for _, word := range words {
		var choice protocol.Choice
		switch word {
		case "and":
			continue
		case "yes":
			choice = protocol.ChoiceOnce
		case "no":
			choice = protocol.ChoiceDeny
		default:
			number, err := strconv.ParseUint(word, 10, 16)
			if err != nil {
				return nil, false
			}
			numbers = append(numbers, int(number))
			continue
		}
		if len(numbers) == 0 {
			return nil, false
		}
		for _, number := range numbers {
			if _, twice := answers[number]; twice {
				return nil, false
			}
			answers[number] = choice
		}
		numbers = nil
	}
	return answers, len(answers) > 0 && len(numbers) == 0
}
