services:
  database:
    image: postgres:18
    environment:
      POSTGRES_USER: clais
      # Only the API's container can reach this one. Postgres reads the password only as it creates its
      # volume: to change it later, follow docs/deployment.md.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-clais}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the image opens only once it has finished creating the database.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "clais"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  api:
    build: .
    environment:
      CLAIS_DATABASE_URL: postgresql://clais@database/clais
      PGPASSWORD: ${POSTGRES_PASSWORD:-clais}
      CLAIS_API_KEY: ${CLAIS_API_KEY:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - home:/var/lib/clais
      - work:/work
      - ./data:/data:ro
    depends_on:
      database:
        condition: service_healthy
    stop_grace_period: 40s
    restart: unless-stopped

volumes:
  database:
  home:
  work:
