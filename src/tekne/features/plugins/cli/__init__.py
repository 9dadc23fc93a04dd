"""`tekne plugins` and `tekne hooks`"""
