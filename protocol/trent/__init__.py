"""The paper's trusted third party, and the committees that replace him."""
