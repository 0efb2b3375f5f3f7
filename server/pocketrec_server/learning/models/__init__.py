"""The methods that can be compared and shipped, a file each. `registry` names them and `base` says what one is."""
