package gitlab

import (
	"context"
	"net/http"

	api "github.com/xanzy/go-gitlab"
)

const pageSize = 100

// pages collects a listing. It follows the next-page header, because GitLab
// filters after paging, so a short page need not be the last.
func pages[T any](ctx context.Context, c *Client, list func(api.ListOptions, api.RequestOptionFunc) ([]T, *api.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		err := c.call(ctx, func(option api.RequestOptionFunc) (*api.Response, error) {
			items, response, err := list(api.ListOptions{Page: page, PerPage: pageSize}, option)
			if err == nil {
				all, page = append(all, items...), response.NextPage
			}
			return response, err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// one fetches a single thing, with a request that is safe to repeat.
func one[T any](ctx context.Context, c *Client, get func(api.RequestOptionFunc) (T, *api.Response, error)) (item T, err error) {
	err = c.call(ctx, func(option api.RequestOptionFunc) (response *api.Response, err error) {
		item, response, err = get(option)
		return response, err
	})
	return item, err
}

// query holds the parameters of the listings that go-gitlab has no fitting method for.
type query struct {
	api.ListOptions
	States           string `url:"states,omitempty"`
	Environment      string `url:"environment,omitempty"`
	Status           string `url:"status,omitempty"`
	IncludeSubgroups *bool  `url:"include_subgroups,omitempty"`
	WithShared       *bool  `url:"with_shared,omitempty"`
	Archived         *bool  `url:"archived,omitempty"`
}

// send makes one request, for a reply of our own type.
func send[T any](c *Client, method, path string, q *query, option api.RequestOptionFunc) (reply T, response *api.Response, err error) {
	var parameters any // go-gitlab would send a nil pointer as the body "null"
	if q != nil {
		parameters = q
	}
	request, err := c.api.NewRequest(method, path, parameters, []api.RequestOptionFunc{option})
	if err == nil {
		response, err = c.api.Do(request, &reply)
	}
	return reply, response, err
}

func get[T any](ctx context.Context, c *Client, path string, q *query) (T, error) {
	return one(ctx, c, func(option api.RequestOptionFunc) (T, *api.Response, error) {
		return send[T](c, http.MethodGet, path, q, option)
	})
}

func getAll[T any](ctx context.Context, c *Client, path string, q query) ([]T, error) {
	return pages(ctx, c, func(page api.ListOptions, option api.RequestOptionFunc) ([]T, *api.Response, error) {
		q.ListOptions = page
		return send[[]T](c, http.MethodGet, path, &q, option)
	})
}
