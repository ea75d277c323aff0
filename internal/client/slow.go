package client

import "context"

// CallSlow is Call without its time limit, for work whose length depends on the user's data.
func CallSlow[T any](ctx context.Context, c *Client, request Request) (T, error) {
	return callPatiently[T](ctx, c, request)
}
