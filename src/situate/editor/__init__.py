"""The language server behind `situate lsp`. It needs the extra `editor`."""
