"""Recordings as people save them: files, pipes, folders and HAR archives."""
