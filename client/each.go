package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/arbor-store/arbor/resource"
)

// refsPerRequest keeps a query well within the server's limit on fields.
const refsPerRequest = 250

// GetEach is Client.Do for many resources, with the fields that the caller chooses, such as "{ path health { state } }". It returns
// a Node for each ref, which is zero if that resource does not exist. A request that turns out to be too large is halved until it fits.
func GetEach[Node any](ctx context.Context, c *Client, refs []string, fields string) ([]Node, error) {
	var all []Node
	for size := refsPerRequest; len(all) < len(refs); {
		rest := refs[len(all):]
		size = min(size, len(rest))
		found, err := getTogether[Node](ctx, c, rest[:size], fields)
		if errors.Is(err, resource.TooLarge) && size > 1 {
			size /= 2
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// getTogether has a root field for each resource, since no filter finds several by key.
func getTogether[Node any](ctx context.Context, c *Client, refs []string, fields string) ([]Node, error) {
	var parameters, roots strings.Builder
	variables := map[string]any{}
	for i, ref := range refs {
		fmt.Fprintf(&parameters, "$r%d: ID! ", i)
		fmt.Fprintf(&roots, "r%d: resource(ref: $r%[1]d) %s ", i, fields)
		variables[fmt.Sprint("r", i)] = ref
	}
	var out map[string]Node
	err := c.Do(ctx, "query GetEach("+parameters.String()+") { "+roots.String()+"}", variables, &out)
	nodes := make([]Node, len(refs))
	for i := range nodes {
		nodes[i] = out[fmt.Sprint("r", i)]
	}
	return nodes, err
}
