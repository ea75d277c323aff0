package client

import "net/http"

// Through returns a client whose requests go to a transport, which must sign them in.
func Through(transport http.RoundTripper) *Client {
	c := New("http://holdfast", "")
	c.http = &http.Client{Transport: transport}
	return c
}
