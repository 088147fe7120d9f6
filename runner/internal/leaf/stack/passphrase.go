package stack

import (
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// encryptionVariable holds OpenTofu's encryption settings, in HCL or in JSON.
const encryptionVariable = "TF_ENCRYPTION"

var (
	encryptionSchema  = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "encryption"}}}
	keyProviderSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "key_provider", LabelNames: []string{"type", "name"}}}}
	writtenReference  = regexp.MustCompile(`\b(var|local)(?:\.|\[\\?")([\pL\pN_-]+)`)
)

// A valueName is a reference such as var.key or local.key.
type valueName struct{ kind, name string }

// MayEncrypt tells whether the stack or its environment has any of OpenTofu's encryption settings.
func (s *Stack) MayEncrypt(env map[string]string) bool {
	hasBlock := func(settings *hcl.Block) bool { return len(blocksIn(settings, encryptionSchema)) > 0 }
	return env[encryptionVariable] != "" || slices.ContainsFunc(s.module.declared.OfType("terraform"), hasBlock)
}

// PassphraseVariables names the variables from which OpenTofu's encryption passphrases are made.
func (s *Stack) PassphraseVariables(env map[string]string) (names []string) {
	var pending []valueName
	for _, passphrase := range s.passphrases() {
		pending = append(pending, namesIn(passphrase)...)
	}
	for _, match := range writtenReference.FindAllStringSubmatch(env[encryptionVariable], -1) {
		pending = append(pending, valueName{match[1], match[2]})
	}
	seen := map[valueName]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if local, ok := s.module.locals[next.name]; ok && next.kind == "local" && !seen[next] {
			pending = append(pending, namesIn(local.expr)...)
		}
		seen[next] = true
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		if seen[valueName{"var", name}] {
			names = append(names, name)
		}
	}
	return names
}

// passphrases returns that argument of each key provider.
func (s *Stack) passphrases() (found []hcl.Expression) {
	for _, settings := range s.module.declared.OfType("terraform") {
		for _, encryption := range blocksIn(settings, encryptionSchema) {
			for _, provider := range blocksIn(encryption, keyProviderSchema) {
				if passphrase := attribute(provider.Body, "passphrase"); passphrase != nil {
					found = append(found, asNative(passphrase))
				}
			}
		}
	}
	return found
}

func blocksIn(outer *hcl.Block, schema *hcl.BodySchema) hcl.Blocks {
	content, _, _ := outer.Body.PartialContent(schema) // the engine reports a malformed one
	return content.Blocks
}

func namesIn(expr hcl.Expression) (names []valueName) {
	for _, reference := range expr.Variables() {
		if len(reference) < 2 {
			continue
		}
		switch step := reference[1].(type) {
		case hcl.TraverseAttr:
			names = append(names, valueName{reference.RootName(), step.Name})
		case hcl.TraverseIndex:
			name, _ := text(step.Key)
			names = append(names, valueName{reference.RootName(), name})
		}
	}
	return names
}

// SetInFile tells whether a var file that workspace reads gives the variable a value.
func (s *Stack) SetInFile(workspace, variable string) bool {
	return slices.ContainsFunc(s.valueFiles(workspace), func(file hcl.Body) bool { return attribute(file, variable) != nil })
}

// PassphrasesInFiles returns, as TF_VAR_ settings, what the var files of workspace give the [Stack.PassphraseVariables].
func (s *Stack) PassphrasesInFiles(workspace string, env map[string]string) map[string]string {
	settings := map[string]string{}
	for _, name := range s.PassphraseVariables(env) {
		for _, file := range s.valueFiles(workspace) {
			value := constant(attribute(file, name))
			if plain, ok := text(value); ok {
				settings[VarPrefix+name] = plain
			} else if value.IsWhollyKnown() {
				settings[VarPrefix+name] = string(hclwrite.TokensForValue(value).Bytes())
			}
		}
	}
	return settings
}
