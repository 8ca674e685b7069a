"""The roles of a matter, their messages and their documents. No sockets and no clocks."""
