"""Constituency parsing as translation (section 6.3). The command: python -m transformer.parsing"""
