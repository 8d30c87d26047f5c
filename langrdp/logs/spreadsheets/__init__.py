"""The repair of tables as people, spreadsheets and statistics programs save them."""
