package imessage

// TextIn is for the tests.
var TextIn = textIn
