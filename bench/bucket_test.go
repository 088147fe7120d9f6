package bench

import (
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
)

// A bucket is an emulator behind the lab's network.
type bucket struct {
	// env leads to it, and config is what tfrun.yaml says of it.
	env    []string
	config string
	// backend is a format for a stack's backend block, and stateKey one for the key of its state in a workspace.
	backend, stateKey string
	put               func(key, text string)
}

// onGCS keeps objects on disk. In memory, the emulator would search them all at each request.
func onGCS(l *lab) bucket {
	server := httptest.NewUnstartedServer(nil)
	host := server.Listener.Addr().String()
	emulator, err := fakestorage.NewServerWithOptions(fakestorage.Options{
		StorageRoot: l.TempDir(), NoListener: true, Scheme: "http", PublicHost: host, ExternalURL: "http://" + host, Writer: io.Discard,
	})
	l.must(err)
	emulator.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucketName})
	cache := newReplyCache(emulator.HTTPHandler())
	server.Config.Handler = l.network.delay(l.network.limitWrites(cache))
	server.Start()
	l.Cleanup(server.Close)
	return bucket{
		env:      []string{"GOOGLE_STORAGE_CUSTOM_ENDPOINT=" + server.URL + "/storage/v1/", "GOOGLE_OAUTH_ACCESS_TOKEN=unchecked"},
		config:   "bucket: " + bucketName + "\n",
		backend:  "backend \"gcs\" {\n bucket = \"" + bucketName + "\"\n prefix = %q\n}",
		stateKey: "%s/%s.tfstate",
		put: func(key, text string) {
			object := fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: bucketName, Name: key}, Content: []byte(text)}
			cache.write(key, func() { emulator.CreateObject(object) })
		},
	}
}

func onS3(l *lab) bucket {
	aws := servers.StartAWS(l.B, bucketName)
	target, err := url.Parse(aws.URL)
	l.must(err)
	cache := newReplyCache(httputil.NewSingleHostReverseProxy(target))
	address := l.serve(l.network.delay(cache))
	return bucket{
		env:      append(aws.Env(), "AWS_ENDPOINT_URL_S3="+address),
		backend:  "backend \"s3\" {\n bucket = \"" + bucketName + "\"\n key = \"%s/terraform.tfstate\"\n use_lockfile = true\n use_path_style = true\n}",
		stateKey: "env:/%[2]s/%[1]s/terraform.tfstate",
		put:      func(key, text string) { cache.write(key, func() { aws.PutObject(l.B, bucketName, key, []byte(text)) }) },
	}
}

func (b bucket) putState(stack, workspace, state string) {
	b.put(fmt.Sprintf(b.stateKey, stack, workspace), state)
}
