package store

import (
	"context"
	"errors"
	"net/http"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// CreateBucket makes a private, versioned bucket in a GCP project.
func CreateBucket(ctx context.Context, name, project, location string, access Access) error {
	client, err := access.client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = client.Bucket(name).Retryer(storage.WithMaxAttempts(maxAttempts)).Create(ctx, project, &storage.BucketAttrs{
		Location:                 location,
		VersioningEnabled:        true,
		UniformBucketLevelAccess: storage.UniformBucketLevelAccess{Enabled: true},
		PublicAccessPrevention:   storage.PublicAccessPreventionEnforced,
	})
	if api := (*googleapi.Error)(nil); errors.As(err, &api) && api.Code == http.StatusConflict {
		return fault.Errorf("the name gs://%s is taken", name).Hintf("if the bucket is yours, bootstrap again; otherwise choose another name")
	} else if err != nil {
		return fault.Errorf("creating gs://%s in the project %s: %w", name, project, err).
			Hintf("check the project's id and its billing, and that you have roles/storage.admin in it")
	}
	return nil
}

// Versioned tells whether the bucket keeps the earlier versions of objects.
func (g *GCS) Versioned(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	attrs, err := g.bucket.Attrs(ctx)
	if err != nil {
		return false, g.explain("reading the settings of", "", err)
	}
	return attrs.VersioningEnabled, nil
}
