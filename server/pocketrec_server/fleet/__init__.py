"""Devices' identities: the certificate authority, invitations and enrolment."""
