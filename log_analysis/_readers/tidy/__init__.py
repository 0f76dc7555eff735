"""Tables in our shape: `cells` types them, `rows` and `checks` test them, `reading` joins them."""
