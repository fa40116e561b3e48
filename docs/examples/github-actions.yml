# Copy this file to .github/workflows/abreport.yml. It expects abreport in requirements.txt,
# and the repository secret ABREPORT_SMTP_PASSWORD.
name: abreport
on:
  schedule:
    - cron: "30 5 * * *" # UTC
  workflow_dispatch:
concurrency: abreport
permissions:
  contents: write
jobs:
  night:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      - name: Fetch the earlier nights
        id: history
        run: |
          branch=$(git ls-remote origin refs/heads/reports)
          git worktree add --detach reports
          if [ -n "$branch" ]; then
            git fetch --depth 1 origin refs/heads/reports
            git -C reports switch --create reports "$(git rev-parse FETCH_HEAD)"
          else
            git -C reports switch --orphan reports
          fi
      - name: Keep the stage
        uses: actions/cache@v4
        with:
          path: ~/.cache/abreport
          key: abreport-${{ github.run_id }}
          restore-keys: abreport-
      - name: Run and mail
        run: abreport run --send
        env:
          ABREPORT_SMTP_PASSWORD: ${{ secrets.ABREPORT_SMTP_PASSWORD }}
      - name: Keep the nights
        # After a failure too: part of the mail may have gone out.
        if: always() && steps.history.outcome == 'success'
        run: |
          cd reports
          # All that is private, such as an alert with raw cells, is under .abreport.
          git add --all -- . ':!.abreport'
          if ! git diff --cached --quiet; then
            git -c user.name=abreport -c user.email=abreport@example.com commit --quiet --message "Nightly reports"
            git push origin reports
          fi
