package kubernetes

import (
	"regexp"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// checkImages refuses mutable tags in the containers of an object of any kind.
func checkImages(object any) error {
	var images []string
	walk(object, func(key string, value any) {
		if key != "containers" && key != "initContainers" && key != "ephemeralContainers" {
			return
		}
		containers, _ := value.([]any)
		for _, container := range containers {
			if image := text(container, "image"); image != "" && mutable(image) && !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
	})
	if len(images) == 0 {
		return nil
	}
	return fault.Errorf("mutable image tag in %s, so new Pods may not run the same code as before", strings.Join(images, ", ")).
		Hintf("name a version, a commit or an @sha256 digest, or set allow_mutable_tags: true")
}

// mutable tells whether an image's tag names a channel, not one build. Only the
// registry knows for sure, so any version, build number or commit is trusted.
func mutable(image string) bool {
	if strings.Contains(image, "@") {
		return false
	}
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	words := strings.FieldsFunc(strings.ToLower(tag), func(r rune) bool { return r == '-' || r == '_' || r == '+' })
	build := regexp.MustCompile(`^v?\d|\d{3}|^[0-9a-f]{7,}$`)
	return slices.Contains(words, "latest") || slices.Contains(words, "snapshot") || !slices.ContainsFunc(words, build.MatchString)
}
