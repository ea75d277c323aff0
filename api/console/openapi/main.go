// Command openapi prints the API's description, from which the console's client gets its types.
package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"holdfast/api/rest"
)

func main() {
	response := httptest.NewRecorder()
	rest.New(rest.Options{Version: "source"}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	fmt.Println(response.Body)
}
